package example.portal;

import javax.persistence.Entity;
import javax.persistence.GeneratedValue;
import javax.persistence.Id;
import org.hibernate.validator.constraints.NotBlank;

@Entity
public class Notice {
    @Id
    @GeneratedValue
    public Long id;

    @NotBlank
    public String text;
}
