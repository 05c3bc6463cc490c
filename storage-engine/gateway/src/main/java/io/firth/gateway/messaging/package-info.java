/** Publishing and consuming over gRPC, on the client port. */
@Internal
package io.firth.gateway.messaging;

import io.firth.Internal;
