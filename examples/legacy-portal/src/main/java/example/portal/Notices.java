package example.portal;

import org.springframework.data.repository.PagingAndSortingRepository;

public interface Notices extends PagingAndSortingRepository<Notice, Long> {
}
