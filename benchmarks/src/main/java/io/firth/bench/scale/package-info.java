/** How a server and the coordinator fare as they get more tables, buckets, columns and servers. */
@org.jspecify.annotations.NullMarked
package io.firth.bench.scale;
