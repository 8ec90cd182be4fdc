"""Arrays that know where they lie in the patient. All coordinates are LPS millimetres."""
