/* What "predict" shows. */
#pragma once

#include "learn/risk.h"
#include "views/table.h"

/** @model says where the weights are from. */
struct perun_error *prediction_json(const struct prediction *prediction, const char *model,
				    FILE *out) MUST_CHECK;
struct perun_error *prediction_print(const struct prediction *prediction,
				     const struct terminal *terminal) MUST_CHECK;

/** @path is where the model was written, if there is one. */
void training_json(const struct training *training, const char *path, FILE *out);
void training_print(const struct training *training, const char *path, FILE *out);
