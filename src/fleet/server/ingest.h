/** The routes that store. They answer 200 only once the samples are durable. */
#pragma once

#include "fleet/server/state.h"

route_handler ingest_profile;
route_handler ingest_pyroscope;
