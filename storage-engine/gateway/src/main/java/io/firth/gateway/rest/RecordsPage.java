package io.firth.gateway.rest;

import io.firth.gateway.http.Call;
import io.firth.gateway.http.Reply;
import io.firth.gateway.read.Page;
import java.util.Map;

/** An answer of records, in the form that its caller accepts. */
interface RecordsPage extends Page {
    static RecordsPage of(Call call) {
        return Parameters.wantsArrow(call) ? new ArrowRecords() : new JsonRecords();
    }
    /** The fields have no character that JSON would escape. */
    Reply reply(Map<String, String> fields);
}
