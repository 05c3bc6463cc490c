/** Materialized views, as far as the coordinator knows them. It knows no SQL: a refresh is a commit that moves holds. */
@Internal
package io.firth.server.coordinator.view;

import io.firth.Internal;
