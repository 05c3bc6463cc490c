/** Kafka's record batches as rows, and rows as batches. */
@Internal
package io.firth.kafka.record;

import io.firth.Internal;
