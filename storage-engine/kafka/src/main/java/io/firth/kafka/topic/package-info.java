/** Topics as tables: finding, making, configuring and compacting them. */
@Internal
package io.firth.kafka.topic;

import io.firth.Internal;
