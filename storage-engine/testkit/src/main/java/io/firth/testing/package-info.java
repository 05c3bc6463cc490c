/** Fixtures for tests: random values, a real server in the same JVM, certificates, and a file system that fails on demand. */
@Internal
package io.firth.testing;

import io.firth.Internal;
