package shop;

public interface Catalog {
    Product find(String name);
}
