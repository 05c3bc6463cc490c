package io.firth.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.fs.permission.PermissionStatus;
import org.eclipse.jetty.util.ajax.JSON;
import org.junit.jupiter.api.Test;

/** hadoop-azure is built against Jetty 9, and shares the server's class path with the gateway's Jetty. */
class AzureClassPathTest {
    @Test
    void wasbWritesAndReadsABlobsPermissions() throws Exception {
        String store = "org.apache.hadoop.fs.azure.AzureNativeFileSystemStore";
        Field json = Class.forName(store).getDeclaredField("PERMISSION_JSON_SERIALIZER");
        Method read =
                Class.forName(store + "$PermissionStatusJsonSerializer").getMethod("fromJSONString", String.class);
        json.setAccessible(true);
        read.setAccessible(true);
        PermissionStatus status = new PermissionStatus("ann", "staff", new FsPermission("640"));

        String text = ((JSON) json.get(null)).toJSON(status);
        assertThat(text).isEqualTo("{\"owner\":\"ann\",\"group\":\"staff\",\"permissions\":\"rw-r-----\"}");
        assertThat(read.invoke(null, text)).hasToString(status.toString());
    }
}
