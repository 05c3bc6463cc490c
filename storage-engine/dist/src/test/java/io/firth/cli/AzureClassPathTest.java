package io.firth.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Field;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.fs.permission.PermissionStatus;
import org.eclipse.jetty.util.ajax.JSON;
import org.junit.jupiter.api.Test;

/** hadoop-azure is built against Jetty 9, and shares the server's class path with the gateway's Jetty. */
class AzureClassPathTest {
    @Test
    void wasbLoadsAndWritesABlobsPermissions() throws Exception {
        Field json = Class.forName("org.apache.hadoop.fs.azure.AzureNativeFileSystemStore")
                .getDeclaredField("PERMISSION_JSON_SERIALIZER");
        json.setAccessible(true);
        assertThat(((JSON) json.get(null)).toJSON(new PermissionStatus("ann", "staff", new FsPermission("640"))))
                .isEqualTo("{\"owner\":\"ann\",\"group\":\"staff\",\"permissions\":\"rw-r-----\"}");
    }
}
