package shop;

import static org.junit.Assert.assertEquals;
import static org.mockito.Matchers.anyString;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.when;

import org.junit.Before;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.mockito.InjectMocks;
import org.mockito.Mock;
import org.mockito.runners.MockitoJUnitRunner;

@RunWith(MockitoJUnitRunner.class)
public class CheckoutTest {
    @Mock
    private Catalog catalog;

    @InjectMocks
    private Checkout checkout;

    @Before
    public void sellTea() {
        when(catalog.find(anyString())).thenReturn(new Product("Tea", 450));
    }

    @Test
    public void aFewCostTheFullPrice() throws Exception {
        assertEquals(900, checkout.total("Tea", 2));
        verify(catalog).find("Tea");
    }

    @Test
    public void tenAreCheaper() throws Exception {
        assertEquals(4050, checkout.total("Tea", 10));
    }
}
