/* Student's t distribution. The degrees of freedom need not be whole; INFINITY gives the normal. */
#pragma once

/** The chance of a statistic at least as far from 0 as @t, on either side. */
double student_p(double t, double freedom);

/** The reverse: the t that has this chance @p, which is above 0. */
double student_t(double p, double freedom);
