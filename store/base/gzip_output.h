/* Compressing what is written to a stream. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/** Closing *@ret ends the compressed data, and leaves @below open, with any write error in it. */
struct perun_error *gzip_output_open(FILE *below, FILE **ret) MUST_CHECK;
