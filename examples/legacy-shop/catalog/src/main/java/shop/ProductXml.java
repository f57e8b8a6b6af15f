package shop;

import java.io.StringReader;
import java.io.StringWriter;

import javax.xml.bind.JAXB;

/** The format that suppliers send products in. */
public final class ProductXml {
    private ProductXml() {
    }

    public static Product read(String xml) {
        return JAXB.unmarshal(new StringReader(xml), Product.class);
    }

    public static String write(Product product) {
        StringWriter xml = new StringWriter();
        JAXB.marshal(product, xml);
        return xml.toString();
    }
}
