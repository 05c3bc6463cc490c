/** Reading partitions, and finding offsets in them. */
@Internal
package io.firth.kafka.fetch;

import io.firth.Internal;
