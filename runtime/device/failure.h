// What a driver said when it last failed on this thread, for sluice_driver_failure().
#pragma once

namespace sluice {

// Replaces the record with "call: detail (code)".
void record_failure(const char *call, const char *detail, int code);

// Adds as much of a build log as fits.
void record_build_log(const char *log);

}  // namespace sluice
