package io.firth.client;

/**
 * A shard of a stream, and the unsigned 32-bit hashes of the keys that go to it.
 *
 * @param endHash exclusive
 * @param closed whether a rescale has put other shards in its place. Its records come before theirs
 */
public record ShardInfo(BucketInfo bucket, long firstHash, long endHash, boolean closed) {}
