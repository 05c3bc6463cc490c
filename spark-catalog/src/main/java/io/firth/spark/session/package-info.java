/** Checks a session's Spark, and connects it to a cluster or to a node inside the driver. */
@Internal
package io.firth.spark.session;

import io.firth.Internal;
