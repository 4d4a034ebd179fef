meson.add_install_script(
  'install-manuals',
  sonde,
  get_option('mandir'),
  get_option('datadir'),
)
install_subdir('../docs', install_dir: get_option('datadir') / 'doc' / 'sonde', strip_directory: true)
install_data(
  'systemd/sonde-agent.service',
  'systemd/sonde-server.service',
  install_dir: 'lib/systemd/system',
)
