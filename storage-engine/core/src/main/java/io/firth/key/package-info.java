/** What is made from a row's key: its bucket, and bytes that sort as its values do. */
@Internal
package io.firth.key;

import io.firth.Internal;
