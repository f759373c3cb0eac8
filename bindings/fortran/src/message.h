/* This thread's last message, in Fortran's terms. */
#pragma once

#include "array.h"

__attribute__((format(printf, 2, 3))) void tmf_set_message(const char *function, const char *format, ...);

/* Takes over the library's message on a call whose axes were those of an array of that rank. */
void tmf_translate_message(tm_status status, int rank);

const char *tmf_message(void);

/* Assigns to a character variable, cutting the text or filling with blanks. */
void tmf_assign_text(tmf_descriptor variable, const char *text);
