/** Kafka's protocol, as a front end of the gateway. */
@Internal
package io.firth.kafka;

import io.firth.Internal;
