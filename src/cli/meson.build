cli_sources += files(
  'annotate.c',
  'agent.c',
  'address_names.c',
  'args.c',
  'backtrace_view.c',
  'query.c',
  'remote.c',
  'server.c',
  'stop_signals.c',
  'completion.c',
  'debug_files.c',
  'diff.c',
  'export.c',
  'symbolize.c',
  'findings.c',
  'help.c',
  'man_page.c',
  'graph_options.c',
  'info.c',
  'input.c',
  'machine_code.c',
  'main.c',
  'manual.c',
  'messages.c',
  'output.c',
  'pager.c',
  'pause.c',
  'pause_report.c',
  'pictures.c',
  'report.c',
  'runs.c',
  'screen.c',
  'top.c',
  'top_view.c',
  'serve.c',
  'stacks.c',
  'view.c',
  'wrapping.c',
)
cli_sources += files('record.c')
cli_sources += files('record_options.c')
cli_sources += files('record_output.c')
cli_sources += files('signal_relay.c')
libraries += dependency('ncursesw')
cli_sources += files('doctor.c')
cli_sources += files('trace.c')
cli_sources += files('trace_json.c')
cli_sources += files('trace_text.c')
