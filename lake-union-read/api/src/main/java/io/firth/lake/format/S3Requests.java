package io.firth.lake.format;

import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import java.io.IOException;
import org.apache.hadoop.fs.Path;
import software.amazon.awssdk.core.SdkRequest;
import software.amazon.awssdk.core.interceptor.Context;
import software.amazon.awssdk.core.interceptor.ExecutionAttributes;
import software.amazon.awssdk.core.interceptor.ExecutionInterceptor;
import software.amazon.awssdk.http.SdkHttpRequest;
import software.amazon.awssdk.services.s3.model.CompleteMultipartUploadRequest;
import software.amazon.awssdk.services.s3.model.DeleteObjectsRequest;
import software.amazon.awssdk.services.s3.model.ListObjectsV2Request;
import software.amazon.awssdk.services.s3.model.PutObjectRequest;

/**
 * Counts the requests of Hadoop's S3 file system, and makes chosen uploads conditional, which Spark's release of it cannot. The upload
 * is still Hadoop's, so it has the user's settings for encryption and storage.
 */
public final class S3Requests implements ExecutionInterceptor {
    private static final Multiset<String> CONDITIONAL = ConcurrentHashMultiset.create();

    interface Upload {
        void run() throws IOException;
    }

    /** Runs an upload of this file, which fails if the file exists. */
    static void ifAbsent(Path file, Upload upload) throws IOException {
        String object = file.toUri().getHost() + file.toUri().getPath();
        CONDITIONAL.add(object);
        try {
            upload.run();
        } finally {
            CONDITIONAL.remove(object);
        }
    }

    @Override
    public SdkHttpRequest modifyHttpRequest(Context.ModifyHttpRequest context, ExecutionAttributes attributes) {
        SdkRequest request = context.request();
        String object = request instanceof PutObjectRequest put
                ? put.bucket() + "/" + put.key()
                : request instanceof CompleteMultipartUploadRequest last ? last.bucket() + "/" + last.key() : "";
        return CONDITIONAL.contains(object)
                ? context.httpRequest().toBuilder()
                        .putHeader("If-None-Match", "*")
                        .build()
                : context.httpRequest();
    }

    @Override
    public void beforeTransmission(Context.BeforeTransmission context, ExecutionAttributes attributes) {
        StoreRequest kind = context.request() instanceof ListObjectsV2Request
                ? StoreRequest.LIST
                : switch (context.httpRequest().method()) {
                    case GET -> StoreRequest.GET;
                    case HEAD -> StoreRequest.HEAD;
                    case DELETE -> StoreRequest.DELETE;
                    default ->
                        context.request() instanceof DeleteObjectsRequest ? StoreRequest.DELETE : StoreRequest.PUT;
                };
        kind.count();
    }
}
