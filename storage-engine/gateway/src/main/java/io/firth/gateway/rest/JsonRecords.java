package io.firth.gateway.rest;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.firth.client.Delivery;
import io.firth.gateway.http.Reply;
import io.firth.json.ValueWriter;
import java.util.Map;

final class JsonRecords implements RecordsPage {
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

    @Override
    public Reply reply(Map<String, String> fields) {
        json.append(']');
        fields.forEach((name, value) -> json.append(",\"%s\":\"%s\"".formatted(name, value)));
        return Reply.json(json.append('}').toString().getBytes(UTF_8));
    }
}
