/** Materialized views: their statements, their refresh as rewrites of logical plans, and the loop that keeps them current. */
@Internal
package io.firth.spark.view;

import io.firth.Internal;
