package io.firth.system.lakes;

import java.io.IOException;
import java.net.URI;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.RawLocalFileSystem;

/** Local files as {@code toy:}, for those who know the password. Nothing but its jar tells Hadoop of it. */
public final class ToyFileSystem extends RawLocalFileSystem {
    static final String SETTING = "fs.toy.Password";
    static final String PASSWORD = "open-sesame";

    @Override
    public void initialize(URI uri, Configuration hadoop) throws IOException {
        if (!PASSWORD.equals(hadoop.get(SETTING))) {
            throw new IOException("Wrong password.");
        }
        super.initialize(uri, hadoop);
    }

    @Override
    public String getScheme() {
        return "toy";
    }

    @Override
    public URI getUri() {
        return URI.create("toy:///");
    }
}
