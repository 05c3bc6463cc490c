package io.firth.client.subscribe;

import io.firth.client.read.LoggedBatch;
import io.firth.proto.SubscriptionMeta;
import io.firth.spec.TableSpec;

/**
 * One record of a log, inside the batch that it was fetched with.
 *
 * @param position its row in the batch
 * @param attempt counts its deliveries from 1, or is 0 outside of a subscription
 */
public record FetchedRecord(
        TableSpec table, SubscriptionMeta.Feed feed, long bucket, LoggedBatch batch, int position, int attempt) {}
