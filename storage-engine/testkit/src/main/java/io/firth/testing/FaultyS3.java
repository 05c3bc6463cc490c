package io.firth.testing;

import com.google.common.base.Throwables;
import com.google.common.reflect.Reflection;
import java.io.IOException;
import java.net.URI;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.s3a.DefaultS3ClientFactory;
import software.amazon.awssdk.core.SdkRequest;
import software.amazon.awssdk.core.exception.SdkClientException;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.DeleteObjectsRequest;

/** Makes S3 clients whose requests go through the {@link FaultyFolder} of their key. The file system's own retries then meet the faults too. */
public final class FaultyS3 extends DefaultS3ClientFactory {
    public static final Map<String, String> SETTINGS = Map.of(
            "fs.s3a.s3.client.factory.impl",
            FaultyS3.class.getName(),
            "fs.s3a.retry.interval",
            "1ms",
            "fs.s3a.retry.limit",
            "1");

    @Override
    public S3Client createS3Client(URI uri, S3ClientCreationParameters parameters) throws IOException {
        S3Client real = super.createS3Client(uri, parameters);
        return Reflection.newProxy(S3Client.class, (proxy, method, arguments) -> {
            AtomicReference<Object> answer = new AtomicReference<>();
            FaultyFolder.Change send = () -> {
                try {
                    answer.set(method.invoke(real, arguments));
                    return true;
                } catch (ReflectiveOperationException e) {
                    Throwables.throwIfUnchecked(Objects.requireNonNullElse(e.getCause(), e));
                    throw new IOException(e);
                }
            };
            Path file = new Path(
                    "/" + (arguments != null && arguments[0] instanceof SdkRequest request ? keyOf(request) : ""));
            FaultyFolder folder = FaultyFolder.holding(
                    java.nio.file.Path.of(file.toUri().getPath().replace('\0', '_')));
            try {
                if (method.getName().matches("put.*|delete.*|complete.*")) {
                    folder.change(method.getName(), file, send);
                } else {
                    folder.read(file);
                    boolean unused = send.make();
                }
            } catch (IOException e) {
                throw SdkClientException.create(e.getMessage(), e);
            }
            return answer.get();
        });
    }

    private static String keyOf(SdkRequest request) {
        return request instanceof DeleteObjectsRequest many
                ? many.delete().objects().get(0).key()
                : request.getValueForField("Key", String.class)
                        .or(() -> request.getValueForField("Prefix", String.class))
                        .orElse("");
    }
}
