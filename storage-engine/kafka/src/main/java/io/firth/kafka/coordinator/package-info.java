/** Consumer groups and transactions, on the server that leads Firth's coordinator. */
@Internal
package io.firth.kafka.coordinator;

import io.firth.Internal;
