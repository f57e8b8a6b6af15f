package shop;

import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;

import javax.script.ScriptEngine;
import javax.script.ScriptEngineManager;
import javax.script.ScriptException;

import jdk.nashorn.api.scripting.JSObject;
import lombok.RequiredArgsConstructor;

@RequiredArgsConstructor
public class Checkout {
    private final Catalog catalog;

    /** The price in cents, after the discounts of discount.js. */
    public int total(String name, int quantity) throws ScriptException {
        ScriptEngine engine = new ScriptEngineManager().getEngineByName("nashorn");
        engine.eval(new InputStreamReader(Checkout.class.getResourceAsStream("discount.js"), StandardCharsets.UTF_8));
        JSObject total = (JSObject) engine.get("total");
        return ((Number) total.call(null, catalog.find(name).getCents(), quantity)).intValue();
    }
}
