package io.firth.aggregate;

import static com.google.common.base.Preconditions.checkArgument;

import java.io.DataInput;
import java.io.IOException;
import java.util.HashSet;
import java.util.Set;
import org.roaringbitmap.CharIterator;
import org.roaringbitmap.Container;
import org.roaringbitmap.ContainerPointer;
import org.roaringbitmap.RoaringBitmap;
import org.roaringbitmap.RunContainer;

/** The order inside a portable bitmap, which Roaring relies on but does not check. */
final class BitmapRules {
    private BitmapRules() {}

    static void check64(DataInput in) throws IOException {
        long count = Long.reverseBytes(in.readLong());
        checkArgument(count >= 0);
        Set<Integer> highHalves = new HashSet<>();
        for (long i = 0; i < count; i++) {
            checkArgument(highHalves.add(in.readInt()));
            check32(in);
        }
    }

    static void check32(DataInput in) throws IOException {
        RoaringBitmap bitmap = new RoaringBitmap();
        bitmap.deserialize(in);
        int lastKey = -1;
        for (ContainerPointer at = bitmap.getContainerPointer(); at.getContainer() != null; at.advance()) {
            checkArgument(at.key() > lastKey);
            lastKey = at.key();
            if (at.getContainer() instanceof RunContainer runs) {
                checkRuns(runs);
            } else {
                checkValues(at.getContainer());
            }
        }
    }

    private static void checkRuns(RunContainer runs) {
        int last = -1;
        for (int i = 0; i < runs.numberOfRuns(); i++) {
            checkArgument(runs.getValue(i) > last);
            last = runs.getValue(i) + runs.getLength(i);
        }
        checkArgument(0 <= last && last <= Character.MAX_VALUE);
    }

    private static void checkValues(Container container) {
        int last = -1;
        int count = 0;
        for (CharIterator values = container.getCharIterator(); values.hasNext(); count++) {
            int value = values.next();
            checkArgument(value > last);
            last = value;
        }
        checkArgument(count == container.getCardinality());
    }
}
