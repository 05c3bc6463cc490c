/** Spark's catalog interfaces, over one cluster. */
@Internal
package io.firth.spark.catalog;

import io.firth.Internal;
