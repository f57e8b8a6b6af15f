package shop;

import static org.junit.Assert.assertEquals;

import org.junit.Test;

public class ProductXmlTest {
    @Test
    public void readsASuppliersProduct() {
        Product tea = ProductXml.read("<product><name>Tea</name><cents>450</cents></product>");
        assertEquals(450, tea.getCents());
    }

    @Test
    public void readsWhatItWrote() {
        Product cake = new Product("Crème & cake", 1200);
        assertEquals(cake, ProductXml.read(ProductXml.write(cake)));
    }
}
