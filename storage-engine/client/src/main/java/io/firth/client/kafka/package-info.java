/** What Kafka's consumer groups have stored, and how far behind they are. */
@Internal
package io.firth.client.kafka;

import io.firth.Internal;
