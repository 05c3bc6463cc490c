package io.firth.gateway.rest;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.firth.client.Delivery;
import io.firth.gateway.http.Reply;
import io.firth.gateway.read.Page;
import io.firth.json.ValueWriter;

/** An answer of records, as JSON. */
final class RecordsPage implements Page {
    private final StringBuilder json = new StringBuilder("{\"records\":[");
    private boolean empty = true;

    @Override
    public boolean add(Delivery record) {
        String text = ValueWriter.toText(record);
        if (!empty && json.length() + text.length() > BYTES) {
            return false;
        }
        json.append(empty ? "" : ",").append(text);
        empty = false;
        return true;
    }

    Reply reply() {
        return ending("]}");
    }

    /** A cursor has no character that needs escaping. */
    Reply reply(String cursor) {
        return ending("],\"cursor\":\"" + cursor + "\"}");
    }

    private Reply ending(String end) {
        return Reply.json(json.append(end).toString().getBytes(UTF_8));
    }
}
