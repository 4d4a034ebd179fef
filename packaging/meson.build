meson.add_install_script(
  'install-manuals',
  sonde,
  get_option('mandir'),
  get_option('datadir'),
)

# The manual keeps the layout of the source tree, so that its links and its tutorial hold.
install_data(
  '../CONTRIBUTING.md',
  '../LICENSE',
  '../README.md',
  '../SECURITY.md',
  install_dir: manual_folder,
)
install_subdir('../docs', install_dir: manual_folder)
install_subdir('../examples', install_dir: manual_folder)
install_subdir('kubernetes', install_dir: manual_folder / 'packaging')
install_data('../src/profile/sonde.proto', install_dir: manual_folder / 'src' / 'profile')

installed_sonde = get_option('prefix') / get_option('bindir') / 'sonde'
foreach unit : ['sonde-agent.service', 'sonde-server.service']
  configure_file(
    input: 'systemd' / unit + '.in',
    output: unit,
    # To systemd a single % starts a specifier.
    configuration: {'SONDE': installed_sonde.replace('%', '%%')},
    install_dir: 'lib/systemd/system',
  )
endforeach
