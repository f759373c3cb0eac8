/* Lends each call a context whose workspace nothing else can be using. Any thread, without the GIL. */
#ifndef TM_PYTHON_CONTEXTS_H
#define TM_PYTHON_CONTEXTS_H

#include "driver.h"

enum { HOST = -1 }; /* as a device */

typedef struct context_loan {
    tm_context *context;
    struct pooled_context *source; /* NULL on the host */
} context_loan;

/* return_context must follow a success, on the same thread. It gives TM_ERROR_ASSERTION if a host call met a
 * bad index, which the next wait reports too. */
outcome borrow_context(int device, stream_handle stream, context_loan *loan);
outcome return_context(const context_loan *loan);

/* Waits for each device that has had a loan, and reports the failures of its contexts. */
outcome wait_for_contexts(void);

#endif
