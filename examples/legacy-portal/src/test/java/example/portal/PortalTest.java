package example.portal;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.util.Collections;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.client.TestRestTemplate;
import org.springframework.http.ResponseEntity;
import org.springframework.test.context.junit4.SpringRunner;

@RunWith(SpringRunner.class)
@SpringBootTest(webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT)
public class PortalTest {
    @Autowired
    private TestRestTemplate anyone;

    private ResponseEntity<String> get(TestRestTemplate client, String path) {
        return client.getForEntity(path, String.class);
    }

    private ResponseEntity<String> post(String text) {
        return anyone.withBasicAuth("bob", "example").postForEntity("/notices", Collections.singletonMap("text", text), String.class);
    }

    @Test
    public void aPathMayEndInASlashOrASuffix() {
        assertEquals(200, get(anyone, "/notices/").getStatusCode().value());
        assertTrue(get(anyone, "/notices/1.json").getBody().contains("Welcome"));
    }

    @Test
    public void onlyAnAdminMayCount() {
        assertEquals(401, get(anyone, "/admin/count").getStatusCode().value());
        assertEquals(401, get(anyone.withBasicAuth("ada", "wrong"), "/admin/count").getStatusCode().value());
        assertEquals(403, get(anyone.withBasicAuth("bob", "example"), "/admin/count/").getStatusCode().value());
        assertEquals(200, get(anyone.withBasicAuth("ada", "example"), "/admin/count").getStatusCode().value());
    }

    @Test
    public void anErrorOnAnOpenPathAsksForNoLogin() {
        assertEquals(400, get(anyone, "/notices/first").getStatusCode().value());
    }

    @Test
    public void aNewIdFollowsTheExistingRows() {
        assertEquals("2", post("Closed on Monday").getBody());
    }

    @Test
    public void aBlankNoticeIsRefused() {
        assertEquals(400, post(" ").getStatusCode().value());
    }

    @Test
    public void responsesAreStamped() {
        assertEquals("1", get(anyone, "/notices").getHeaders().getFirst("X-Board"));
    }

    @Test
    public void theApiDescribesItself() {
        assertTrue(get(anyone, "/v2/api-docs").getBody().contains("Notice board"));
    }
}
