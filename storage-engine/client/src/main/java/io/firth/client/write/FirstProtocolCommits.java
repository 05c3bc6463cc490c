package io.firth.client.write;

import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.common.io.BaseEncoding;
import com.google.protobuf.ByteString;
import io.firth.proto.CommitRequest;
import io.firth.proto.Format1Commit;
import io.firth.proto.PropertyUpdate;
import io.firth.wire.MessageViews;

/** Words the gateway's commits for a cluster that still has servers of release 0.1.0, which would skip a condition unread. */
final class FirstProtocolCommits {
    private FirstProtocolCommits() {}

    static CommitRequest of(CommitRequest request) {
        if (request.getReadsCount() + request.getTogetherCount() + request.getHoldsCount() > 0
                || request.getPropertiesCount() > 1
                || request.getPropertiesList().stream()
                        .anyMatch(update -> update.getTest() != PropertyUpdate.Test.FIRST)) {
            throw UNAVAILABLE.error("This commit has to wait until every server is upgraded.");
        }
        Format1Commit.Builder old = MessageViews.as(request, Format1Commit.parser()).toBuilder();
        for (PropertyUpdate key : request.getPropertiesList()) {
            old.getIdempotencyBuilder()
                    .setKey(ByteString.copyFrom(
                            BaseEncoding.base64().decode(key.getProperty().getName())))
                    .setContent(key.getProperty().getNumber());
        }
        return MessageViews.as(old.build(), CommitRequest.parser()).toBuilder()
                .clearProperties()
                .build();
    }
}
