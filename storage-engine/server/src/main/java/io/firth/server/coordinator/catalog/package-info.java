/** Databases, tables and their lakes' folders, and the ways for other features to follow and to guard them. */
@Internal
package io.firth.server.coordinator.catalog;

import io.firth.Internal;
