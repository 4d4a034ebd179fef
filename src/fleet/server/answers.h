/** The routes that read. */
#pragma once

#include "fleet/server/state.h"

route_handler answer_page;
route_handler answer_health;
route_handler answer_metrics;
route_handler answer_profile;
route_handler answer_services;
route_handler answer_labels;
route_handler answer_values;
route_handler answer_timeline;
