/** What the database {@code sys} is made of: procedures, and tables that the driver lists. */
@Internal
package io.firth.spark.sys;

import io.firth.Internal;
