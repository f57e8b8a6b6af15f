package example.portal;

import java.util.List;
import javax.annotation.Resource;
import javax.validation.Valid;
import org.springframework.data.domain.PageRequest;
import org.springframework.web.bind.annotation.*;

@RestController
public class Board {
    @Resource
    private Notices notices;

    @GetMapping("/notices")
    public List<Notice> all() {
        return notices.findAll(new PageRequest(0, 20)).getContent();
    }

    @GetMapping("/notices/{id}")
    public Notice one(@PathVariable Long id) {
        return notices.findOne(id);
    }

    @PostMapping("/notices")
    public Long post(@Valid @RequestBody Notice notice) {
        return notices.save(notice).id;
    }

    @GetMapping("/admin/count")
    public long count() {
        return notices.count();
    }
}
