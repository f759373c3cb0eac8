/* The host's side of device-side assertions. */
#pragma once

#include "scope.h"

/* Sets up the context's record, after its workspace. It does not touch the context's stream. */
tm_status tm_open_assertions(const tm_device_scope *scope);

/* After a wait for the stream: reports the assertions that have failed, and forgets them. */
tm_status tm_report_assertions(const tm_device_scope *scope);
