/** The routes that Sonde's own clients use. docs/fleet.md describes them. */
#pragma once

#define API_UPLOAD "/api/v1/profiles"
#define API_PROFILE "/api/v1/profile"
#define API_SERVICES "/api/v1/services"
#define API_LABELS "/api/v1/labels"
#define API_VALUES "/api/v1/values"
#define API_TIMELINE "/api/v1/timeline"

/** A fact of an uploaded profile: labels for all of its samples, written as a selector. */
#define FACT_LABELS "labels"
