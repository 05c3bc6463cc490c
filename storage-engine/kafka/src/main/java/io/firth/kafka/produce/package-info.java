/** Producers' batches on their way to the buckets. */
@Internal
package io.firth.kafka.produce;

import io.firth.Internal;
