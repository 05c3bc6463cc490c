/** Firth's tables as Spark sees them, and how they are loaded, made and altered. */
@Internal
package io.firth.spark.table;

import io.firth.Internal;
