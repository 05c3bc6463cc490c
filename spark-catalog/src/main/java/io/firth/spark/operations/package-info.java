/** The procedures and system tables for running a cluster. */
@Internal
package io.firth.spark.operations;

import io.firth.Internal;
