# libsonde.so compiles these too.
channel_sources = files('ring.c')
sources += channel_sources
